#!/bin/bash
# Pipelines, subshells, jobs and git. Starts at a line on stdin, and ends when stdin does.
read -r _

yes | head -1
echo "statuses: ${PIPESTATUS[*]}"
seq 100000 | sort -r | gzip | gunzip | tail -1
diff <(seq 3) <(seq 4)
for job in 1 2 3; do (exit "$job") & done
wait
trap 'echo trapped' USR1
kill -USR1 $$
exec 3>scratch
exec 4<scratch
for ((i = 0; i < 100000; i++)); do ((sum += i)); done
echo "$sum" >&3
cat <&4

export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.invalid,DATE='2000-01-01T00:00:00Z'}
git init --quiet repository
for n in 1 2 3; do
    seq "${n}0000" >repository/numbers
    git -C repository add numbers
    git -C repository commit --quiet --message "Count to ${n}0000"
done
git -C repository gc --quiet
git clone --quiet --no-local repository copy
git -C copy log --format='%H %s' --stat

echo 'done'
read -r _
exit 3
