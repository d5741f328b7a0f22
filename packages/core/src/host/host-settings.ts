import type { SqlDatabase, Statement } from '../database/database.js';
import { raw, sql, withLiterals } from '../sql/fragment.js';
import { settingNames } from '../transaction/settings.js';

// A local setting outlives the release of its savepoint. So the host's values are kept in a setting of their own while
// the work runs, and put back afterwards, again as local ones: those that the host made for its session stay so.

/** What any package changes during its work. `test/within.test.ts` compares this list with the source. */
const changedByWork = [
  'bytea_output',
  'enable_nestloop',
  'enable_seqscan',
  'intervalstyle',
  'lock_timeout',
  'maintenance_work_mem',
  'max_parallel_workers_per_gather',
  'parallel_tuple_cost',
  'plan_cache_mode',
  'role',
  'row_security',
  'work_mem',
  'citus.enable_ddl_propagation',
  'citus.enable_repartition_joins',
  'citus.explain_distributed_queries',
  'citus.multi_shard_modify_mode',
  'citus.remote_task_check_interval',
];

/** The stamp of an audit batch, under the name of `adm`. */
const ofWarehouse = ['batch', 'user_name', 'undoing'];

interface HostSettings {
  readonly save: Statement;
  readonly restore: Statement;
}

export function hostSettings(db: SqlDatabase, depth: number): HostSettings {
  return db.slot(`core/host settings ${depth}`, () => statementsFor(db, depth), { shared: true });
}

function statementsFor(db: SqlDatabase, depth: number): HostSettings {
  const all = [
    ...settingNames,
    ...changedByWork,
    ...ofWarehouse.map((name) => `${db.schema('adm')}.${name}`),
  ];
  const [names, saved] = [sql`${all}::pg_catalog.text[]`, `red.host_settings_${depth}`];
  const save = sql`
    select pg_catalog.set_config(${saved}, array(
      select pg_catalog.current_setting(pg_catalog.unnest(${names}), true))::pg_catalog.text, true) is null`;
  const restore = sql`
    select pg_catalog.count(pg_catalog.set_config(name, value, true))
    from (select pg_catalog.unnest(${names}), pg_catalog.unnest(pg_catalog.current_setting(${saved})::pg_catalog.text[]))
      as host (name, value)
    where pg_catalog.current_setting(name, true) is distinct from value`;
  const hints = { asLists: true, forEffect: true, repeated: true };
  return {
    save: { ...raw(withLiterals(save)), ...hints },
    restore: { ...raw(withLiterals(restore)), ...hints },
  };
}
