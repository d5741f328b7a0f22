import type { SqlDatabase, Statement, TransactionOptions } from '../database/database.js';
import type { Fragment } from '../sql/fragment.js';
import { join, raw, sql } from '../sql/fragment.js';
import { settingStatement, withSettings } from '../transaction/settings.js';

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
  /** Saves the host's settings, and applies those of the work. */
  readonly apply: Statement;
  readonly restore: Statement;
}

type SettingOptions = Pick<TransactionOptions, 'keepSettings' | 'settings'>;

export function hostSettings(db: SqlDatabase, depth: number, options: SettingOptions): HostSettings {
  const kind = options.settings ? JSON.stringify(options.settings) : options.keepSettings;
  return db.slot(`core/host settings ${depth} ${kind}`, () => statementsFor(db, depth, options), {
    shared: true,
  });
}

function statementsFor(
  db: SqlDatabase,
  depth: number,
  { keepSettings, settings }: SettingOptions,
): HostSettings {
  const { names, calls } = withSettings(settings);
  if (!settings) names.push(...changedByWork, ...ofWarehouse.map((name) => `${db.schema('adm')}.${name}`));
  const saved = `red.host_settings_${depth}`;
  const present = (name: string): Fragment => sql`pg_catalog.current_setting(${name}, true)`;
  const save = sql`pg_catalog.set_config(${saved}, array[${join(names.map(present))}]::pg_catalog.text, true) is null`;
  const restore = names.map((name, index) => {
    const value = raw(`host[${index + 1}]`);
    const set = sql`pg_catalog.set_config(${name}, ${value}, true)`;
    return settings ? set : sql`case when ${present(name)} is distinct from ${value} then ${set} end`;
  });
  return {
    apply: settingStatement(keepSettings ? save : sql`${save}, ${calls}`),
    restore: settingStatement(sql`
      pg_catalog.num_nulls(${join(restore)}) from (select ${present(saved)}::pg_catalog.text[] as host offset 0) saved`),
  };
}
