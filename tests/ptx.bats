#!/usr/bin/env bats
# The translator through which the stand-in runs the shipped PTX; see standin/ptx/translate.py.
# The expected values follow NVIDIA's "Parallel Thread Execution ISA".

load helpers

SHIPPED=$BUILDDIR/obj/tests/standin/ptx/kernels.ptx
HEADER='.version 8.0 .target sm_75 .address_size 64'
REGISTERS='.reg .pred %p<2>; .reg .b16 %h<4>; .reg .b32 %r<4>; .reg .b64 %d<4>; .reg .f32 %f<2>; .reg .f64 %g<2>;'

translate() {
    limited python3 -B "$ROOT/tests/standin/ptx/translate.py" "$1"
}

# kernel NAME STATEMENTS prints a kernel with the statements on its second line. `m` is its memory.
kernel() {
    printf '.entry %s(.param .align 16 .b8 m[64]) { %s\n%s\n}\n' "$1" "$REGISTERS" "$2"
}

# Runs the kernels of snippet.ptx. Undefined behaviour in the C traps.
run_snippet() {
    translate snippet.ptx >snippet.c
    limited "${CC:-cc}" -std=c11 -D_GNU_SOURCE -fsanitize=undefined -fsanitize-undefined-trap-on-error -I"$ROOT" \
        snippet.c "$ROOT"/tests/standin/{ptx/snippet.c,core/rules.c} -pthread -o snippet
    run limited ./snippet
}

# computes [FUNCTION] reads lines of "REGISTER HEXADECIMAL STATEMENTS": after the statements, the
# register must hold that value.
computes() {
    local -A bits=([h]=16 [r]=32 [d]=64 [f]=32 [g]=64)
    local register value statements values=() cases=() i
    echo "$HEADER ${1:-}" >snippet.ptx
    while read -r register value statements; do
        kernel "case${#cases[@]}" "$statements mov.u64 %d3, m; st.u64 [%d3], 0;
            st.b${bits[${register:1:1}]} [%d3], $register;" >>snippet.ptx
        values+=("$value") cases+=("$statements")
    done
    run_snippet
    expect_status 0
    expect_equal "${#lines[@]}" "${#cases[@]}"
    for i in "${!cases[@]}"; do
        expect_equal "${cases[i]} ${lines[i]}" "${cases[i]} ${values[i]}"
    done
}

# refuses MESSAGE PTX wants that message about line 2, and no C.
refuses() {
    echo "$2" >bad.ptx
    run translate bad.ptx
    expect_status 1
    expect_equal "$output" "bad.ptx:2: $1"
}

refuses_statement() {
    refuses "$1" "$(kernel bad "$2")"
}

# compare_with_host FILE runs gpu-kernels on a stand-in that has that PTX in place of the shipped.
compare_with_host() {
    translate "$1" >other.c
    limited "${CC:-cc}" -std=c11 -shared -fPIC -I"$ROOT" other.c -o other.so
    run limited "$ROOT/tests/standin/run" 1 env LD_PRELOAD="$PWD/other.so" "$BUILDDIR/tests/gpu-kernels"
}

@test "integer arithmetic wraps, and minds the sign" {
    computes <<'END'
%r0 80000000         add.s32 %r0, 0x7fffffff, 1;
%h0 ffff             sub.s16 %h0, 0, 1;
%d0 8000000000000000 neg.s64 %d0, 0x8000000000000000;
%h0 1                mul.lo.s16 %h0, -1, -1;
%r0 4                mad.lo.s32 %r0, 0x40000001, 4, 0;
%d0 fffffffe00000001 mul.wide.u32 %d0, -1, -1;
%d0 fffffffffffffffa mul.wide.s32 %d0, -2, 3;
%d0 fffffffffffffffe mul.hi.u64 %d0, -1, -1;
%r0 7fffffff         div.u32 %r0, -1, 2;
%r0 ffffffff         mov.u32 %r1, 0; div.u32 %r0, 7, %r1;
%d0 5                rem.u64 %d0, -1, 10;
%r0 ffffffff         min.s32 %r0, -1, 1;
%r0 1                min.u32 %r0, -1, 1;
%h0 ffff             max.u16 %h0, 0xffff, 1;
END
}

@test "shifts by the width or more give zeros, or the sign" {
    computes <<'END'
%h0 8000             shl.b16 %h0, 0xffff, 15;
%h0 0                shl.b16 %h0, 1, 0x10000;
%r0 0                shl.b32 %r0, 1, 32;
%d0 8000000000000000 shl.b64 %d0, 1, 63;
%r0 1                shr.u32 %r0, 0x80000000, 31;
%d0 0                shr.u64 %d0, -1, 64;
%h0 f800             shr.s16 %h0, 0x8000, 4;
%r0 ffffffff         shr.s32 %r0, 0x80000000, 32;
%d0 0                shr.s64 %d0, 0x7fffffffffffffff, -1;
END
}

@test "bit fields, byte permutations and halves" {
    computes <<'END'
%d0 ffffffffffffabff bfi.b64 %d0, 0x1ab, -1, 8, 8;
%d0 b000000000000001 bfi.b64 %d0, 0xab, 1, 60, 8;
%d0 ab               bfi.b64 %d0, 0xab, -1, 0, 64;
%d0 1                bfi.b64 %d0, -1, 1, 64, 8;
%r0 f0               mov.u32 %r1, 0x104; bfi.b32 %r0, -1, 0, %r1, %r1;
%r0 a                bfe.u32 %r0, 0xabcdef12, 28, 8;
%r0 21123456         shf.r.wrap.b32 %r0, 0x12345678, 0x87654321, 40;
%r0 77004411         prmt.b32 %r0, 0x33221100, 0x77665544, 0x7041;
%r0 ff007f           prmt.b32 %r0, 0x807f, 0, 0xffff8980;
%d0 2ffffffff        mov.u32 %r0, -1; mov.u32 %r1, 2; mov.b64 %d0, {%r0, %r1};
%h1 1234             mov.u32 %r0, 0x12345678; mov.b32 {%h0, %h1}, %r0;
END
}

@test "conversions extend the source's sign, and floats round to even" {
    computes <<'END'
%d0 ffffffff         mov.u32 %r0, -1; cvt.u64.u32 %d0, %r0;
%d0 ffffffffffffffff mov.u32 %r0, -1; cvt.u64.s32 %d0, %r0;
%r0 ffffff80         mov.u32 %r1, 0x180; cvt.s32.s8 %r0, %r1;
%h0 5678             mov.u64 %d0, 0x12345678; cvt.u16.u64 %h0, %d0;
%f0 4b800000         cvt.rn.f32.u32 %f0, 16777217;
%f0 4b800002         cvt.rn.f32.u32 %f0, 16777219;
%f0 477fff00         mov.u16 %h0, -1; cvt.rn.f32.u16 %f0, %h0;
%g0 bff0000000000000 cvt.rn.f64.s64 %g0, -1;
%r0 bf800000         cvt.rn.f32.s32 %f0, -1; mov.b32 %r0, %f0;
%f0 400000           mul.rn.f32 %f0, 0f00800000, 0f3F000000;
%f0 3eaaaaab         rcp.rn.f32 %f0, 0f40400000;
%g0 3fd5555555555555 div.rn.f64 %g0, 0d3FF0000000000000, 0d4008000000000000;
END
}

@test "predicates, branches, calls and the thread's numbers" {
    computes '.func store(.param .b64 to, .param .b32 value) { .reg .b64 %d; .reg .b32 %r;
        ld.param.u64 %d, [to]; ld.param.s8 %r, [value]; st.u32 [%d], %r; ret; st.u32 [%d], 0; }' <<'END'
%r0 1        setp.lt.s32 %p0, -1, 0; selp.b32 %r0, 1, 2, %p0;
%r0 2        setp.lt.u32 %p0, -1, 0; selp.b32 %r0, 1, 2, %p0;
%r0 2        setp.eq.s16 %p0, 0xffff, -1; not.pred %p1, %p0; selp.b32 %r0, 1, 2, %p1;
%r0 1        setp.ge.u64 %p0, 1, 1; @%p0 mov.u32 %r0, 1; @!%p0 mov.u32 %r0, 2;
%r0 6        mov.u32 %r0, 0; $again: add.s32 %r0, %r0, 2; setp.le.u32 %p0, %r0, 4; @%p0 bra $again;
%r0 1        mov.u32 %r0, 1; { .reg .b32 %r0; mov.u32 %r0, 2; }
%r0 ffffff80 mov.u64 %d0, m; { .param .b64 a; .param .b32 b; st.param.b64 [a+0], %d0; st.param.b32 [b+0], 128; call.uni store, (a, b); } ld.u32 %r0, [%d0];
%r0 3        mov.u32 %r0, %tid.x;
%r0 20       mov.u32 %r0, %ntid.x;
%r0 5        mov.u32 %r0, %ctaid.x;
%r0 7        mov.u32 %r0, %nctaid.x;
END
}

@test "loads, stores and atomics" {
    computes <<'END'
%h0 ff80             mov.u64 %d0, m; st.u8 [%d0+9], 0x80; ld.s8 %h0, [%d0+9];
%d1 80               mov.u64 %d0, m; mov.u32 %r0, 0x180; st.u8 [%d0], %r0; ld.u64 %d1, [%d0];
%d1 400000003        mov.u64 %d0, m; st.v4.u32 [%d0+16], {1, 2, 3, 4}; add.s64 %d0, %d0, 32; ld.u64 %d1, [%d0+-8];
%d1 2                mov.u64 %d0, m; st.v2.u64 [%d0], {1, 2}; ld.v2.u64 {%d0, %d1}, [%d0];
%h2 33               mov.u64 %d0, m; st.u32 [%d0], 0x44332211; ld.v4.u8 {%h0, %h1, %h2, %h3}, [%d0];
%r0 cdcdcdcd         .local .align 4 .b8 junk[4]; ld.local.u32 %r0, [junk];
%d1 5                mov.u64 %d0, m; atom.add.u64 %d1, [%d0], 5; atom.add.u64 %d1, [%d0], 2;
%d1 ffffffffffffffff mov.u64 %d0, m; atom.max.u64 %d1, [%d0], -1; atom.max.u64 %d1, [%d0], 1; ld.u64 %d1, [%d0];
END
}

@test "every kind of access must be aligned to its whole size" {
    for access in '2 ld.u16 %h0, [m+1];' '16 st.v2.u64 [m+8], {0, 0};' '8 atom.add.u64 %d0, [m+4], 1;'; do
        kernel misaligned "${access#* }" >snippet.ptx
        run_snippet
        expect_status 70
        expect_output "misaligned access of ${access%% *} bytes, in line 2 of its PTX"
    done
}

@test "an unknown opcode, modifier or type is an error that names the line" {
    for opcode in bar.sync add.sat.s32 add.f32 ld.shared.u32 cvt.rz.f32.s32; do
        refuses_statement "unknown opcode $opcode; see opcodes.py" "$opcode %r0, %r1, %r2;"
    done
}

@test "so is an unknown operand" {
    refuses_statement "mov.u32: unknown operand '%tid.y'" 'mov.u32 %r0, %tid.y;'
    refuses_statement "mov.u32: unknown operand '%r4'" 'mov.u32 %r4, 0;'
    refuses_statement "mov.u32: unknown operand '010'" 'mov.u32 %r0, 010;'
    refuses_statement "mov.f32: unknown operand '1'" 'mov.f32 %f0, 1;'
    refuses_statement "setp.eq.u32: unknown operand '%p0|%p1'" 'setp.eq.u32 %p0|%p1, 1, 2;'
    refuses_statement "add.s32: the width of %d0 does not fit .u32" 'add.s32 %r0, %d0, 1;'
    refuses_statement "add.s32: it has 4 operands, and needs 3" 'add.s32 %r0, %r0, 1, 1;'
    refuses_statement "ld.u32: unknown form of address '%d0'" 'ld.u32 %r0, %d0;'
    refuses_statement "ld.v4.u32: '{%r0,%r1}' is not a list of 4 in {}" 'ld.v4.u32 {%r0, %r1}, [%d0];'
    refuses_statement "bra: unknown label 'away'" 'bra away;'
    refuses_statement "call.uni: unknown function 'away'" 'call.uni away, (m);'
}

@test "so is an unknown directive, and a file that is cut short" {
    refuses_statement "unknown directive: .shared .b8 tile[64];" '.shared .b8 tile[64];'
    refuses_statement 'unknown directive: .pragma "other";' '.pragma "other";'
    refuses "unknown directive: .address_size 32" $'// comment\n.address_size 32'
    refuses "unknown directive: .reqntid 32" $'.entry bad(.param .b64 m)\n.reqntid 32\n{ }'
    refuses "a kernel must have exactly one parameter" $'\n.entry bad() { }'
    refuses "the file ends inside a function" '.entry bad(.param .b64 m) { ret;'
}

# The first xor of 64 bits derives a tile's key, so the first case fails.
@test "the comparison with the host fails when one instruction of the shipped PTX changes" {
    need_standin
    awk '/\.entry collmark_fill/ { inside = 1 } inside && !done { done = sub(/xor\.b64/, "or.b64") } 1' \
        "$SHIPPED" >changed.ptx
    expect_equal "$(diff "$SHIPPED" changed.ptx | grep -c '^>')" 1
    compare_with_host changed.ptx
    expect_status 7
    expect_output "the GPU filled byte"
}

@test "the stand-in holds a launch to the kernel's parameter size and block size" {
    need_standin
    printf '.entry %s(.param .b64 m) { }\n' collmark_fill collmark_check >small.ptx
    compare_with_host small.ptx
    expect_status 70
    expect_output "collmark_fill takes 8 bytes, but a pass has"

    parameter=$(grep -m 1 '\.param .* collmark_fill_param_0' "$SHIPPED")
    printf '.entry %s(%s) .maxntid 2, 1, 1 { }\n' collmark_fill "$parameter" collmark_check "$parameter" >narrow.ptx
    compare_with_host narrow.ptx
    expect_status 70
    expect_output "collmark_fill allows 2 threads in a block"
}

@test "the stand-in refuses a program whose PTX is not the one that it runs" {
    need_standin
    cp "$BUILDDIR/tests/gpu-kernels" other
    limited python3 -c '
import struct, sys
image = open(sys.argv[1], "rb").read()
at = 16
while at < len(image):
    kind, _, header, size = struct.unpack_from("<HHIQ", image, at)
    if kind == 1:
        with open("other", "r+b") as program:
            program.seek(program.read().index(image) + at + header + size // 2)
            program.write(b"other PTX")
        print("changed")
    at += header + size' "$BUILDDIR/obj/src/device/cuda/kernels.fatbin" >log
    [[ -s log ]] || skip "NVCC_GENCODE left the PTX out"
    run limited "$ROOT/tests/standin/run" 1 ./other
    expect_status 70
    expect_output "the image has other PTX than the stand-in was built from"
}
