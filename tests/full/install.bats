#!/usr/bin/env bats
# A whole build, as a user makes it.

load ../helpers
load ../install/helpers

@test "a git clone builds, installs, and runs once it is deleted" {
    git -C "$ROOT" ls-files --error-unmatch Makefile >/dev/null 2>&1 || skip "this tree is no git checkout"
    git clone --quiet "file://$ROOT" clone
    build_and_leave clone
    try_installation "$PWD/prefix"
}
