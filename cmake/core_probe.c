/* Names the target that fits the compiler's core, or says why none does. The answer is an error message, since that
 * comes through whatever the flags: it needs no linker, and no object file that LTO may have compressed. */

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

#if defined(__ARM_BIG_ENDIAN)
#error "duomask-unfit[it is a big-endian Arm core, and the kernels are little-endian]"
#elif __ARM_ARCH_ISA_THUMB < 2 || defined(__ARM_ARCH_8M_BASE__)
#error "duomask-fits[cortex-m0plus]"
#elif __ARM_ARCH >= 8
#error "duomask-fits[cortex-m33]"
#elif defined(__ARM_ARCH_7EM__)
#error "duomask-fits[cortex-m4]"
#else
#error "duomask-fits[cortex-m3]"
#endif

#elif defined(__riscv) && __riscv_xlen == 32

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "duomask-unfit[it is a big-endian RISC-V core, and the kernels are little-endian]"
#elif defined(__riscv_abi_rve)
#error "duomask-fits[rv32e]"
#elif defined(__riscv_zbb)
#error "duomask-fits[rv32i-zbb]"
#else
#error "duomask-fits[rv32i]"
#endif

#elif defined(__unix__) || defined(__APPLE__) || defined(_WIN32)
#error "duomask-fits[c]"
#else
#error "duomask-unfit[it is neither a Cortex-M nor an RV32 core, nor a host]"
#endif
