/* Runs an export's self-test, prints the verdict on the UART, and stops the simulator. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

#include "m.h"

int main(void)
{
    const char *text = m_self_test() == 0 ? "passed\n" : "FAILED\n";
    UCSR0B = _BV(TXEN0);
    for (; *text != '\0'; text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = *text;
    }
    cli();
    sleep_mode();
    return 0;
}
