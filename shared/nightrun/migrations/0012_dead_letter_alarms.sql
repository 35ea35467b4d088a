CREATE VIEW gateway.letters_view AS SELECT position, time, service, letter, value FROM gateway.junk WHERE letter IS NOT NULL;

-- Letters from before the notifier told of them are history, not news.
INSERT INTO notifier.counters SELECT 'letter', position FROM gateway.letters_view ORDER BY position DESC LIMIT 1;
