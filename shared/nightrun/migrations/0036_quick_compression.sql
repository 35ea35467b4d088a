-- A large revision has tens of megabytes, and the default method takes longer to compress them than all else to store them.
DO $$
BEGIN
    ALTER TABLE gateway.revisions
        ALTER content SET COMPRESSION lz4, ALTER timed_part SET COMPRESSION lz4, ALTER origins SET COMPRESSION lz4,
        ALTER changes SET COMPRESSION lz4, ALTER problems SET COMPRESSION lz4, ALTER moves SET COMPRESSION lz4;
    ALTER TABLE gateway.commands ALTER reply SET COMPRESSION lz4;
    ALTER TABLE gateway.relayed ALTER message SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- This server was built without it.
END $$;
