#ifndef PREFIX_SECTION
#define PREFIX_SECTION
#endif

{{ "static " if is_static }}const uint8_t prefix_bytes[PREFIX_SIZE] PREFIX_SECTION = {
{{ bytes }}
};
