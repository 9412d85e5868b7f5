# Bash completion for tomnn. Commands and flags come from its help, so they cannot go stale.
_tomnn() {
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} current=${COMP_WORDS[COMP_CWORD]} words
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
    elif [[ $current == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null | sed -n 's/^  \(--[a-z]*\).*/\1/p')
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --format ]]; then
        words="text markdown csv latex"
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --table ]]; then
        words="scores runs ranking budgets differences tuning"
    elif [[ $command == new && $COMP_CWORD == 2 ]]; then
        words="task model mixer evaluator experiment"
    elif [[ ($command == plugins || $command == describe || $command == check) && $COMP_CWORD == 2 ]]; then
        # compgen expands its word list, so only plain names may go into it.
        words=$("$program" plugins 2>/dev/null | sed -n '2,$s/^\([A-Za-z0-9_-]*\) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$current")
}
complete -o default -F _tomnn tomnn
