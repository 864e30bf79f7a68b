# tpuyard's startup script, which Google runs as root on every host at each boot. It starts the agent,
# and then runs the user's own script. The service sets agent (agent.pyz, gzipped and in base64), unit,
# config, hold and user_script above this line.

root=${TPUYARD_ROOT:-} # lets a test give it a machine of its own
disk=$root/var/lib/tpuyard
memory=$root/run/tpuyard # emptied at each boot, and writable when the disk is full

mkdir -p "$disk" "$memory" "$root/run/systemd/system"
chmod 700 "$disk" "$memory"
[[ -e $memory/boot ]] || cat /proc/sys/kernel/random/uuid >"$memory/boot"
printf %s "$agent" | base64 --decode | gunzip >"$memory/agent.pyz"
printf %s "$config" >"$memory/config.json"
printf %s "$unit" >"$root/run/systemd/system/tpuyard-agent.service"
ln -sf "$(command -v python3)" "$memory/tpuyard-agent"
systemctl daemon-reload
systemctl restart tpuyard-agent

while [[ $hold && ! -e $disk/won && ! -e $memory/won ]]; do sleep 0.2; done

# As a file, a script is run by the program that its first line names, or else by bash.
if [[ $user_script ]]; then
    printf '%s\n' "$user_script" >"$disk/startup" && chmod 700 "$disk/startup" && "$disk/startup"
fi
touch "$memory/set-up"
