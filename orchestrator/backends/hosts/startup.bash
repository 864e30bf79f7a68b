# tpuyard's startup script, which Google runs as root on every host at each boot. It runs the
# user's own script, then the command, and reports through guest attributes.
# The service sets user_script, user_command and max_output above this line.

root=${TPUYARD_ROOT:-} # lets a test give it a machine of its own
state=$root/var/lib/tpuyard
instance=http://metadata.google.internal/computeMetadata/v1/instance

metadata() {
    curl --silent --show-error --fail --max-time 10 --noproxy '*' --header 'Metadata-Flavor: Google' "$@"
}

publish() {
    metadata --request PUT --data-binary @- --output /dev/null "$instance/guest-attributes/tpuyard/$1"
}

# As a file, a script is run by the program that its first line names, or else by bash.
save_script() {
    printf '%s\n' "$2" >"$state/$1" && chmod 700 "$state/$1"
}

going_down() {
    [[ $(systemctl is-system-running) == stopping || $(metadata "$instance/preempted") == TRUE ]]
}

run_command() {
    [[ -n $user_command && ! -s $state/exit ]] || return
    # A full disk must not lose the status, so its block is taken now.
    echo >"$state/exit.new"
    export HOME=$root/root
    cd "$HOME" && save_script command "$user_command" &&
        bash --login -c '"$0"' "$state/command" >>"$state/output" 2>&1 8>&-
    local status=$?

    # A command that a shutdown ended has not finished, even if it saved its work and said 0.
    # The pause lets the shutdown reach this script too.
    sleep 3
    going_down && return
    echo "$status" 1<>"$state/exit.new"
    mv "$state/exit.new" "$state/exit" && sync "$state/exit" "$state/output" "$state"
}

# The service deletes the TPU when it sees the status, so the output goes first.
publish_result() {
    { tail -c "$max_output" "$state/output" | base64 --wrap=0; echo; } | publish output &&
        printf %s "$(<"$state/exit")" | publish exit
}

has_login() {
    grep --quiet --no-messages --null-data --extended-regexp \
        '^sshd(-session)?: [^ []+ *$' "$root"/proc/[0-9]*/cmdline
}

has_chips_open() {
    [[ $(find "$root"/proc/[0-9]*/fd/ \( -lname "$root/dev/accel*" -o -lname "$root/dev/vfio/*" \) \
        -print -quit 2>/dev/null) ]]
}

# A program in a terminal (tmux, screen, a notebook's), or one that a login left behind (nohup).
# A shell that only waits at its prompt is not work.
has_work() {
    local process stat name run_state terminal groups
    for process in "$root"/proc/[0-9]*; do
        read -r stat <"$process/stat" || continue
        name=${stat#*(} name=${name%)*}
        case $name in
        bash | sh | dash | zsh | fish | su | sudo | tmux* | screen | SCREEN | *-agent) continue ;;
        esac
        read -r run_state _ _ _ terminal _ <<<"${stat##*) }"
        [[ $run_state == Z ]] && continue
        (((terminal >> 8 & 0xfff) == 136)) && return # the device number of /dev/pts
        read -r -d '' groups <"$process/cgroup"
        [[ $groups == *'/session-'*.scope* ]] && return
    done 2>/dev/null
    return 1
}

in_use() {
    [[ -n $user_command && ! -s $state/exit ]] || has_chips_open || has_login || has_work
}

# Google allows a host ten calls on its guest attributes a minute, and may drop a value under load.
report() {
    local round now used_at='' result_round=0
    for ((round = 0; ; round++)); do
        if [[ -s $state/exit ]] && ((round >= result_round)) && publish_result; then
            result_round=$((round + 30))
        fi
        IFS=. read -r now _ <"$root/proc/uptime" # unlike the date, it never jumps
        if [[ -z $used_at ]] || in_use; then used_at=$now; fi
        ((round % 3)) || printf %s "$((now - used_at)) $(date +%s)" | publish idle
        sleep 10
    done
}

mkdir -p "$state" && chmod 700 "$state"
if [[ -n $user_script ]]; then
    save_script startup "$user_script" && "$state/startup"
fi

# The lock keeps a second run in the same boot from starting the command twice.
exec 8>"$state/lock"
flock --nonblock 8 || exit 0
set -m # or the command would inherit a background job's deafness to Ctrl-C
run_command </dev/null >>"$state/log" 2>&1 &
report </dev/null >>"$state/log" 2>&1 &
