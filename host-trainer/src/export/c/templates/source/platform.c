{{ notice }}
#include <limits.h>
{% if bits > 15 %}
#include <stdint.h>
{% endif %}
#ifdef __AVR__
#include <avr/pgmspace.h>
#endif
{% if has_slopes or (is_fast and (has_division or (has_link and bits == 15))) %}
/* These cores count leading zeros, and multiply to 64 bits, in one instruction. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_CLZ)
#include <stdint.h>
#define PREFIX_QUICK
#endif
{% endif %}
{% if mixes %}
/* These cores add the products of two pairs of 16-bit numbers in one instruction. */
#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__) && (defined(__clang__) || (__GNUC__ >= 10))
#include <arm_acle.h>
#define PREFIX_DUAL
#endif
{% endif %}
#ifdef __SDCC
/* SDCC 4.2 gives wrong scores for some models if it moves code out of loops. */
#pragma noinvariant
#endif

{{ interface }}
/* Each feature is placed among its knots. Its calibrators' outputs are blended there, and are added
 * to the score or place the row in a lattice. All blends are in integers, rounded once. */

/* Define PREFIX_SECTION to place the tables, and PREFIX_READ if reading them takes more than a load. */
#ifdef __AVR__
#ifndef PREFIX_SECTION
#define PREFIX_SECTION PROGMEM
#endif
#ifndef PREFIX_READ
{% if not fits_avr %}
#error "the tables do not fit in the 64 KiB of program memory that pgm_read reaches"
{% endif %}
#define PREFIX_READ(entry) ((__typeof__(entry))((sizeof(entry) == 1u) ? pgm_read_byte(&(entry)) \
    : (sizeof(entry) == 2u) ? pgm_read_word(&(entry)) : pgm_read_dword(&(entry))))
{% if is_float and numeric %}
#ifndef PREFIX_READF
#define PREFIX_READF(entry) pgm_read_float(&(entry))
#endif
{% endif %}
#endif
#endif
#ifndef PREFIX_SECTION
#define PREFIX_SECTION
#endif
#ifndef PREFIX_READ
#define PREFIX_READ(entry) (entry)
#endif
{% if is_float and numeric %}
#ifndef PREFIX_READF
#define PREFIX_READF(entry) PREFIX_READ(entry)
#endif
{% endif %}
{% set shares_blend = is_small and bits > 15 and not is_unrolled %}
#if defined(__GNUC__) && !defined(__AVR__)
#define PREFIX_INLINE __inline__ __attribute__((always_inline))
#else
#define PREFIX_INLINE
#endif
{% if is_fast and lattices and not is_unrolled %}
/* A loop in a function of its own has all the registers to itself. */
#ifdef __GNUC__
#define PREFIX_APART __attribute__((noinline))
#else
#define PREFIX_APART
#endif
{% endif %}
{% if shares_blend %}
#ifdef __OPTIMIZE_SIZE__
#define PREFIX_SHARED __attribute__((noinline))
#else
#define PREFIX_SHARED
#endif
{% endif %}

#if INT_MAX >= 2147483647
typedef int prefix_i32;
typedef unsigned int prefix_u32;
#else
typedef long prefix_i32;
typedef unsigned long prefix_u32;
#endif
typedef {{ name ~ "_u32" if has_long_arrays else "unsigned int" }} prefix_index;
typedef {{ name ~ "_u32" if bits > 15 else "unsigned short" }} prefix_word;
typedef {{ "uint64_t" if bits > 15 else name ~ "_u32" }} prefix_wide;
{% if numeric %}
typedef {{ key_type }} prefix_key;
{% endif %}
{% if is_float %}
typedef union { float number; prefix_u32 bits; } prefix_float_bits;

/* Storing to this type rounds to a float, even where the compiler would rather keep more bits or
 * multiply by a reciprocal. Only GCC reports every option that allows those. */
#if defined(__GCC_IEC_559) && defined(__FLT_EVAL_METHOD__) && (__FLT_EVAL_METHOD__ == 0) \
    && ((__GCC_IEC_559 > 0) || (__GNUC__ >= 12)) \
    && !defined(__FAST_MATH__) && !defined(__RECIPROCAL_MATH__) && !defined(__ASSOCIATIVE_MATH__)
typedef float prefix_rounded;
#else
typedef volatile float prefix_rounded;
#endif
{% endif %}
