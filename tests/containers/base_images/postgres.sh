# Sets an empty volume up as the image's manual says that its variables do.
set -eu
if [ ! -e "$PGDATA/PG_VERSION" ]; then
    # shellcheck disable=SC2086
    initdb --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD") $POSTGRES_INITDB_ARGS
    echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
fi
exec postgres -c 'listen_addresses=*'
