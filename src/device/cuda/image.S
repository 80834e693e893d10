/* The kernels' fatbin, as data. The driver wants it aligned. */
    .section .rodata
    .balign 64
    .globl collmark_kernel_image
    .hidden collmark_kernel_image
collmark_kernel_image:
    .incbin KERNEL_IMAGE

    .section .note.GNU-stack, "", %progbits
