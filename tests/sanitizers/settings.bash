# shellcheck shell=bash

# use_sanitizers FOLDER points BUILDDIR at the ASan and UBSan build. Reports go to files in FOLDER,
# since a test that expects a failure could take one of theirs for it.
use_sanitizers() {
    local common="exitcode=99:log_path=$1/report"
    export BUILDDIR=$BUILDDIR/tests/sanitized
    export TEST_TIMEOUT=$((3 * ${TEST_TIMEOUT:-120}))
    # Tests preload libraries, crash on purpose, and ask for more memory than there is.
    export ASAN_OPTIONS=$common:verify_asan_link_order=0:handle_segv=0:allocator_may_return_null=1
    export UBSAN_OPTIONS=$common:print_stacktrace=1
    # Open MPI leaks from components that it has unloaded, which no suppression can name.
    ASAN_OPTIONS+=:detect_leaks=0
}

# Fails, and prints them, if FOLDER has reports.
no_sanitizer_reports() {
    ! grep -rshE -A 30 'ERROR: |runtime error' "$1"
}
