/** A role that owns nothing and uses RED. A loader may rewrite history, as retention does. An application may not. */
export type RoleKind = 'loader' | 'application';

/** What a role may do besides reading. Each privilege is one word, or `UPDATE` with the one column that it is on. */
interface Rights {
  /** By the name of a table or sequence in `adm`. */
  readonly adm: Readonly<Record<string, readonly string[]>>;
  readonly keyMaps: readonly string[];
  /** By the layer and the ending of the name, for each historised table. */
  readonly tables: readonly (readonly [
    layer: 'psa' | 'tsa',
    ending: string,
    privileges: readonly string[],
  ])[];
  readonly marts: readonly string[];
  /** The functions that run as the owner. */
  readonly functions: readonly string[];
}

const write = ['INSERT', 'UPDATE', 'DELETE'];
const update = (...columns: string[]): string[] => columns.map((column) => `UPDATE ${column}`);
const each = (names: string[], privileges: string[]): Record<string, string[]> =>
  Object.fromEntries(names.map((name) => [name, privileges]));

const sequences = each(['run_id_seq', 'run_group_id_seq', 'last_token'], ['UPDATE']);
const ownersFunctions = ['index_table', 'index_key_map', 'mark_lock'];

const loader: Rights = {
  adm: {
    ...sequences,
    ...each(['run', 'run_group', 'run_dependency', 'run_log', 'dataset', 'dataset_table'], write),
    ...each(['code_unmatched', 'fusion', 'key_lock', 'table_policy', 'erased_key', 'restricted_key'], write),
    ...each(['job', 'job_log', 'landed_file', 'mirror'], write),
    // Only single columns: a mart's SQL runs as the owner, so a loader must not change it.
    mart: update('refresh_run', 'basis'),
    key_domain: update('erasure', 'unfinished'),
  },
  keyMaps: write,
  tables: [
    ...['', '_st', '_ctl', '_err', '_fp', '_ht'].map((ending) => ['psa', ending, write] as const),
    ['tsa', '_st', write],
  ],
  marts: write,
  functions: [...ownersFunctions, 'renew_statistics'],
};

/** The triggers of `history-guards.ts` narrow these down to what a run does to its own rows. */
const closeAndOpen = ['INSERT', 'DELETE', ...update('tdate_to', 'closed_run')];

const application: Rights = {
  adm: {
    ...sequences,
    ...each(['run_dependency', 'run_log', 'dataset', 'dataset_table'], ['INSERT']),
    run: [
      'INSERT',
      ...update('status', 'checksum', 'counts', 'ended_at', 'done_in', 'heartbeat_at', 'admitted'),
      ...update('reversed_by', 'purged_by'),
    ],
    run_group: ['INSERT', ...update('file_name')],
    code_unmatched: ['INSERT', 'DELETE'],
    key_lock: ['INSERT', 'UPDATE'],
    key_domain: update('erasure', 'unfinished'),
    // A new row of an erased or restricted person is listed as theirs.
    erased_key: ['INSERT', ...update('erasure', 'pseudonym', 'tenure')],
    restricted_key: ['INSERT'],
    table_policy: ['INSERT', ...update('has_erased', 'has_restricted', 'rewritten_at')],
  },
  keyMaps: ['INSERT', 'DELETE'],
  tables: [
    ['psa', '', closeAndOpen],
    ['psa', '_st', closeAndOpen],
    [
      'psa',
      '_ctl',
      [
        'INSERT',
        ...update('reversed_by', 'staged', 'template', 'excluded_keys', 'rejects_removed', 'forced'),
      ],
    ],
    ['psa', '_err', ['INSERT', 'DELETE', ...update('replayed_by')]],
    ['psa', '_fp', write],
    ['psa', '_ht', ['INSERT', 'DELETE']],
    ['tsa', '_st', ['INSERT', 'DELETE']],
  ],
  marts: [],
  functions: [
    ...ownersFunctions,
    ...['act_as', 'hash_mask'],
    ...['create_batch', 'use_batch', 'close_extract', 'count_batch', 'sum_batch', 'close_batch'],
  ],
};

export const rightsOf: Readonly<Record<RoleKind, Rights>> = { loader, application };
