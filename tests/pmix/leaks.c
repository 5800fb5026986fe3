/* For programs that start under PMIx: PMIx_Finalize does not free all that PMIx_Init took. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix.so\n";
}

/* Only the slow unwinder sees through libc to the PMIx call that allocated. */
const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
    return "print_suppressions=0:fast_unwind_on_malloc=0";
}
