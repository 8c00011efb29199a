#!/bin/bash
# Asks a server on a unix socket, before and after it has replaced its workers.
ask() {
    curl --silent --unix-socket socket http://localhost/
}

cat >nginx.conf <<END
daemon off;
pid nginx.pid;
worker_processes 2;
events {}
http {
    access_log off;
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    uwsgi_temp_path .;
    scgi_temp_path .;
    server {
        listen unix:socket;
        return 200 "hello\n";
    }
}
END

nginx -e stderr -p "$PWD" -c nginx.conf &
until ask; do
    kill -0 $! || exit
    sleep 0.1
done

kill -HUP $!
ask
kill -QUIT $!
wait $!
