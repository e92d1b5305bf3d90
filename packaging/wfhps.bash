# Bash completion for wfhps. Commands and options come from --help, so they never fall behind.
# Where this offers nothing, bash completes file names.

_wfhps() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
    if [ "$COMP_CWORD" -eq 1 ]; then
        words="$("$1" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)  .*/\1/p') --help --version"
    elif [[ $current == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -n 's/^ \{2,6\}\(-., \)\?\(--[a-z-]\+\).*/\2/p')
    else
        case $previous in
        --format) words="table csv json jsonl" ;;
        --to) words="deephyper optuna" ;;
        init) words="gcn command telemetry" ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _wfhps wfhps
