# Bash completion for ptview. It reads commands, options and their choices from --help.

# The words that an option's value may be. --help lists them below the option, indented by six.
_ptview_choices() {
    awk -v option="$2" '
        /^  -/ { inside = $1 == option || $1 == option "," || $2 == option }
        /^      [^ ]/ && inside { print $1 }' <<<"$1"
}

# The name of the option's value, such as FILE; nothing for a flag.
_ptview_value_name() {
    awk -v option="$2" '
        /^  -/ {
            long = $1 ~ /,$/ ? 2 : 1
            if (($1 == option "," || $long == option) && $(long + 1) ~ /^[A-Z][A-Z,@\/]*$/) print $(long + 1)
        }' <<<"$1"
}

# Completes an option's value. Fails if the option is a flag.
_ptview_value() {
    local help=$1 option=$2 current=$3 head=
    case $(_ptview_value_name "$help" "$option") in
    "") return 1 ;;
    FILE* | NAME) return 0 ;;
    DIR) compopt -o dirnames 2>/dev/null ;;
    FIELDS) head=${current%"${current##*,}"} ;;
    esac
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$(_ptview_choices "$help" "$option")" -- "${current#"$head"}")
}

# Where the command that `ptview record` runs begins among the words. Fails while its options go on.
_ptview_launched_at() {
    local at=2
    while ((at < COMP_CWORD)); do
        case ${COMP_WORDS[at]} in
        --) echo $((at + 1)) && return ;;
        # Each option has a value, which may follow an equals sign.
        -*) if [[ ${COMP_WORDS[at + 1]} == = ]]; then ((at += 3)); else ((at += 2)); fi ;;
        *) break ;;
        esac
    done
    ((at <= COMP_CWORD)) && [[ ${COMP_WORDS[at]} != -* ]] && echo "$at"
}

# Completes that command as bash would on its own.
_ptview_launched() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)) && [[ ${COMP_WORDS[$1]} != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[$1]}")
    fi
}

_ptview() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 commands command=() help word at
    COMPREPLY=()
    if [[ ${COMP_WORDS[1]} == record ]] && at=$(_ptview_launched_at); then
        _ptview_launched "$at"
        return
    fi

    # Bash splits --option=value into three words.
    [[ $current == = ]] && current=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    commands=$("$program" --help 2>/dev/null | awk '/^[^ ]/ { inside = /^Commands/ } inside && /^  [^ ]/ { print $1 }')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if grep -qxF -e "$word" <<<"$commands"; then
            command=("$word")
            break
        fi
    done
    help=$("$program" "${command[@]}" --help 2>/dev/null)

    if [[ $previous == -* ]] && _ptview_value "$help" "$previous" "$current"; then
        return
    elif [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")" -- "$current")
    elif ((${#command[@]} == 0)); then
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current"; compgen -f -- "$current")
    fi
}

complete -o default -F _ptview ptview
