
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'SQL_ASCII';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE TYPE public.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);

CREATE FUNCTION public.river_job_state_in_bitmask(bitmask bit, state public.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.kalku_state (
    name text NOT NULL,
    value text NOT NULL
);

CREATE TABLE public.river_job (
    id bigint NOT NULL,
    state public.river_job_state DEFAULT 'available'::public.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);

CREATE SEQUENCE public.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.river_job_id_seq OWNED BY public.river_job.id;

CREATE UNLOGGED TABLE public.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);

CREATE TABLE public.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);

CREATE TABLE public.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);

CREATE SEQUENCE public.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE public.river_notification_id_seq OWNED BY public.river_notification.id;

CREATE TABLE public.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);

ALTER TABLE ONLY public.river_job ALTER COLUMN id SET DEFAULT nextval('public.river_job_id_seq'::regclass);

ALTER TABLE ONLY public.river_notification ALTER COLUMN id SET DEFAULT nextval('public.river_notification_id_seq'::regclass);

INSERT INTO public.kalku_state VALUES ('catch-up', '"2026-12-29T02:58:34Z"');
INSERT INTO public.kalku_state VALUES ('4100-pull-1', '{"run":{"key":"pull/1/C5NGACAMG2P5YW6VCZ6WL2VONB","repo":{"installation":555,"id":4100,"owner":"octo","name":"shop"},"pull":1,"head":"c45df88a7e83642997e58f5580afc46e573ca5c8","base":"refs/heads/main"},"delivery":"running","seen":"2026-12-29T03:08:34Z"}');
INSERT INTO public.kalku_state VALUES ('4100-pull-2', '{"run":{"key":"pull/2/CYDYVEFJJNKWUYZH637PEBWP67","repo":{"installation":555,"id":4100,"owner":"octo","name":"shop"},"pull":2,"head":"7afcd16971ebaee7c8717216ddb4d34e35dd38bc","base":"refs/heads/main"},"delivery":"waiting","seen":"2026-12-29T03:08:34Z"}');
INSERT INTO public.kalku_state VALUES ('4100-queue-b402e60215be0a6cc896ad2ae5d3dd45a03bfeb9', '{"run":{"key":"queue/f5aecfe5f1fdcaa885276cbddc4fbb179881771b/H2Z7LB4CHCBAHPW4B3BZZR4STN","repo":{"installation":555,"id":4100,"owner":"octo","name":"shop"},"head":"b402e60215be0a6cc896ad2ae5d3dd45a03bfeb9","base":"f5aecfe5f1fdcaa885276cbddc4fbb179881771b"},"delivery":"merge-queue"}');
INSERT INTO public.kalku_state VALUES ('4100-pull-3', '{"run":{"key":"pull/3/NDY6JBNG6X5NFUFEEOVIWAOTT7","repo":{"installation":555,"id":4100,"owner":"octo","name":"shop"},"pull":3,"head":"b761174166cd6b74179b1cfccba51a865eb6d436","base":"refs/heads/main"},"delivery":"fork","held":true,"seen":"2026-12-29T03:08:35Z"}');

INSERT INTO public.river_job VALUES (2, 'running', 1, 25, '2026-12-29 03:08:34.282772+00', '2026-12-29 03:08:34.258718+00', NULL, '2026-12-29 03:08:34.258718+00', 1, '{"key": "pull/1/C5NGACAMG2P5YW6VCZ6WL2VONB", "base": "refs/heads/main", "head": "c45df88a7e83642997e58f5580afc46e573ca5c8", "pull": 1, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'run', '{}', 'runs', '{}', '\x7085eee9fce3f6754bc33b7be6df93c28cbe63f5f5bac6e79c20e8791dc02d52', B'11110101');
INSERT INTO public.river_job VALUES (1, 'completed', 1, 25, '2026-12-29 03:08:34.218891+00', '2026-12-29 03:08:34.172866+00', '2026-12-29 03:08:34.302852+00', '2026-12-29 03:08:34.172866+00', 1, '{"pull": 1, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}, "what": "pull_changed", "delivery": "running"}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'event', '{}', 'events', '{}', '\xfb80974ba0edd6a82be3ce842f0cb51acbe0b7da9382263f63f89004238d4b72', B'11110101');
INSERT INTO public.river_job VALUES (6, 'available', 0, 25, NULL, '2026-12-29 03:08:34.835142+00', NULL, '2026-12-29 03:08:34.835142+00', 1, '{"key": "pull/2/CYDYVEFJJNKWUYZH637PEBWP67", "base": "refs/heads/main", "head": "7afcd16971ebaee7c8717216ddb4d34e35dd38bc", "pull": 2, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}}', NULL, NULL, 'run', '{}', 'runs', '{}', '\x011af2865221059689f30bebd7ffee356e066a156bc93ff2671bf09a3283dc17', B'11110101');
INSERT INTO public.river_job VALUES (7, 'available', 0, 25, NULL, '2026-12-29 03:08:35.191527+00', NULL, '2026-12-29 03:08:35.191527+00', 1, '{"key": "queue/f5aecfe5f1fdcaa885276cbddc4fbb179881771b/H2Z7LB4CHCBAHPW4B3BZZR4STN", "base": "f5aecfe5f1fdcaa885276cbddc4fbb179881771b", "head": "b402e60215be0a6cc896ad2ae5d3dd45a03bfeb9", "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}}', NULL, NULL, 'run', '{}', 'runs', '{}', '\xfba092c1f617d65731a1918d68599305babc83bc83cf4d4d5101265127d3b1d5', B'11110101');
INSERT INTO public.river_job VALUES (3, 'completed', 1, 25, '2026-12-29 03:08:34.820112+00', '2026-12-29 03:08:34.806984+00', '2026-12-29 03:08:35.297838+00', '2026-12-29 03:08:34.806984+00', 1, '{"pull": 2, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}, "what": "pull_changed", "delivery": "waiting"}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'event', '{}', 'events', '{}', '\x49ff4dd583c3035627bf6be2657702f56604dfdb3336f2f1b6f02977fed282ae', B'11110101');
INSERT INTO public.river_job VALUES (4, 'completed', 1, 25, '2026-12-29 03:08:35.172519+00', '2026-12-29 03:08:34.823919+00', '2026-12-29 03:08:36.295244+00', '2026-12-29 03:08:34.823919+00', 1, '{"base": "f5aecfe5f1fdcaa885276cbddc4fbb179881771b", "head": "b402e60215be0a6cc896ad2ae5d3dd45a03bfeb9", "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}, "what": "queued", "delivery": "merge-queue"}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'event', '{}', 'events', '{}', '\x99919544b1bd54990cccda4d25f8ed9359c4eaeeaa1f977efed4d10945701da6', B'11110101');
INSERT INTO public.river_job VALUES (5, 'completed', 1, 25, '2026-12-29 03:08:35.172519+00', '2026-12-29 03:08:34.83061+00', '2026-12-29 03:08:36.787422+00', '2026-12-29 03:08:34.83061+00', 1, '{"pull": 3, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}, "what": "pull_changed", "delivery": "fork"}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'event', '{}', 'events', '{}', '\x87eff927df82bb35a3e439135173f8ce537987e94685d0a7d22f5969ba5ce7c6', B'11110101');
INSERT INTO public.river_job VALUES (8, 'running', 1, 25, '2026-12-29 03:08:40.898177+00', '2026-12-29 03:08:40.882799+00', NULL, '2026-12-29 03:08:40.882799+00', 1, '{"pull": 4, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}, "what": "pull_changed", "delivery": "unhandled"}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'event', '{}', 'events', '{}', '\x0e8f2c1f0f5b9d46593628a614358926e6d668c932eed94545ddab1b5c965189', B'11110101');
INSERT INTO public.river_job VALUES (9, 'running', 1, 25, '2026-12-29 03:08:41.537117+00', '2026-12-29 03:08:40.898239+00', NULL, '2026-12-29 03:08:40.898239+00', 1, '{"pull": 3, "repo": {"id": 4100, "name": "shop", "owner": "octo", "installation": 555}, "what": "run_command", "command": {"at": "2026-12-29T03:09:40Z", "rest": "", "verb": "run", "author": "maintainer", "comment": 1005}, "delivery": "command"}', '{CNWXFIKRIJBC2OERDR66X6UGJO}', NULL, 'event', '{}', 'events', '{}', '\xeba723d9699541cbc727d6ed88e1093257c6b96d547f9688312de90ab4bc812d', B'11110101');

INSERT INTO public.river_leader VALUES ('2026-12-29 03:08:34.090561+00', '2026-12-29 03:08:54.111541+00', 'CNWXFIKRIJBC2OERDR66X6UGJO', 'default');

INSERT INTO public.river_migration VALUES ('main', 1, '2026-12-29 03:08:33.608601+00');
INSERT INTO public.river_migration VALUES ('main', 2, '2026-12-29 03:08:33.663441+00');
INSERT INTO public.river_migration VALUES ('main', 3, '2026-12-29 03:08:33.770482+00');
INSERT INTO public.river_migration VALUES ('main', 4, '2026-12-29 03:08:33.790302+00');
INSERT INTO public.river_migration VALUES ('main', 5, '2026-12-29 03:08:33.834591+00');
INSERT INTO public.river_migration VALUES ('main', 6, '2026-12-29 03:08:33.935038+00');
INSERT INTO public.river_migration VALUES ('main', 7, '2026-12-29 03:08:33.949553+00');
INSERT INTO public.river_migration VALUES ('main', 8, '2026-12-29 03:08:34.016704+00');

INSERT INTO public.river_queue VALUES ('events', '2026-12-29 03:08:34.087057+00', '{}', NULL, '2026-12-29 03:08:34.087057+00');
INSERT INTO public.river_queue VALUES ('runs', '2026-12-29 03:08:34.109314+00', '{}', NULL, '2026-12-29 03:08:34.109314+00');

SELECT pg_catalog.setval('public.river_job_id_seq', 9, true);

SELECT pg_catalog.setval('public.river_notification_id_seq', 1, false);

ALTER TABLE ONLY public.kalku_state
    ADD CONSTRAINT kalku_state_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);

ALTER TABLE ONLY public.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);

CREATE INDEX river_job_args_index ON public.river_job USING gin (args);

CREATE INDEX river_job_kind ON public.river_job USING btree (kind);

CREATE INDEX river_job_metadata_index ON public.river_job USING gin (metadata);

CREATE INDEX river_job_prioritized_fetching_index ON public.river_job USING btree (state, queue, priority, scheduled_at, id);

CREATE INDEX river_job_state_and_finalized_at_index ON public.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);

CREATE UNIQUE INDEX river_job_unique_idx ON public.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND public.river_job_state_in_bitmask(unique_states, state));

CREATE INDEX river_notification_created_at_idx ON public.river_notification USING btree (created_at);

CREATE INDEX river_notification_topic_id_idx ON public.river_notification USING btree (topic, id);

