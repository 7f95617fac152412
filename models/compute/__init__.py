"""What kernels are built from: the compiler's settings, fast arithmetic and SIMD values."""
