/* {{ marker }}, from the model with ID {{ id }}.
 *
 * This file is yours: use, change and license it as you like. It asks for no attribution.
 */
