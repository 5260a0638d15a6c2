/* Three pages of flash. Each holds a model file, or the start of one, and then erased bytes. */
    .section .rodata.pages, "a"
    .macro page name, contents:vararg
    .global \name
\name:
    .incbin \contents
    .org \name + 4096, 0xFF
    .endm

    page half_written_page, "newer.mlat", 0, 200
    page other_features_page, "other.mlat"
    page newer_page, "newer.mlat"
