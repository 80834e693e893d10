# Bash completion for collmark's programs. It asks the program for its flags, as the manual does.
# shellcheck shell=bash

# Prints a line "FLAG PLACEHOLDER VALUE..." for each spelling of each flag of a command.
_collmark_flags() {
    "$@" --help=mdoc 2>/dev/null </dev/null | awk '
        function flush() { for (i = 1; i <= count; i++) print flags[i], placeholder values; count = 0 }
        /^\./ { flush(); values = placeholder = ""; listing = 0 }
        /^\.It / {
            for (i = 2; i < NF; i++)
                if ($i == "Fl") flags[++count] = "-" $(i + 1); else if ($i == "Ar") placeholder = $(i + 1)
        }
        sub(/^Values:/, "") { listing = 1 }
        listing { listing = !sub(/\.$/, ""); gsub(/,/, ""); values = values " " $0 }'
}

_collmark_words() {
    mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2")
}

_collmark_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

# _collmark_value TYPED PLACEHOLDER VALUES
_collmark_value() {
    if [[ $2 == FILE || $2 == DIR* || $1 == */* ]]; then
        _collmark_files "$1"
    elif [[ $2 == LIST && -n $3 ]]; then
        _collmark_words "${3/ all / } all" "${1##*,}" "${1%"${1##*,}"}"
    else
        _collmark_words "$3" "$1"
    fi
}

_collmark() {
    local command=("${1/#\~/$HOME}") typed=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local usage flag placeholder values flags='--help --version'
    COMPREPLY=()
    # Bash splits --flag=value into three words.
    [[ $typed != = ]] || typed=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    usage=$("${command[@]}" --help 2>/dev/null </dev/null)
    if [[ $usage == *$'\nCommands:\n'* ]]; then
        if ((COMP_CWORD == 1)); then
            _collmark_words "$flags $(sed -n '/^Commands:/,/^$/s/^  \([a-z][^ ]*\).*/\1/p' <<<"$usage")" "$typed"
            return
        fi
        command+=("${COMP_WORDS[1]}")
    fi

    while read -r flag placeholder values; do
        if [[ $flag == "$previous" && -n $placeholder ]]; then
            _collmark_value "$typed" "$placeholder" "$values"
            return
        fi
        flags+=" $flag"
    done < <(_collmark_flags "${command[@]}")

    if [[ $typed != -* && ${usage%%$'\n'*} == *FILE* ]]; then
        _collmark_files "$typed"
    else
        _collmark_words "$flags" "$typed"
    fi
}
