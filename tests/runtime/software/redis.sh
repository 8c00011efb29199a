#!/bin/bash
# Fills a server on a unix socket, and has it fork to save.
ask() {
    redis-cli -s socket "$@"
}

redis-server --port 0 --unixsocket socket >log &
until ask ping 2>/dev/null | grep PONG; do
    sleep 0.1
done

seq -f 'incrby sum %g' 500 | ask | tail -1
ask eval 'return redis.call("get", "sum") * 2' 0
ask bgsave
until [ -e dump.rdb ]; do
    sleep 0.1
done

ask shutdown nosave
wait $!
