import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { createAsOwner, join, raw, withLiterals } from '@red/core/internal';

// A run closes versions, and a load takes back what it has written for a key that comes twice. So an application needs
// UPDATE on two columns of history, and DELETE. These triggers keep it to such changes. They pass over every role that
// may update the whole table, as the owner and loaders can, and they exist only while the warehouse has applications.

interface Guard {
  readonly relation: readonly [schema: string, name: string];
  readonly name: string;
  readonly event: 'insert' | 'update' | 'delete';
  /** The changes that are refused. */
  readonly when: string;
  /** Lets the change pass if the run in this column is missing from this control table, and so has not committed. */
  readonly unlessUncommitted?: readonly [column: string, control: string];
}

const prefix = 'red_guard_';

/** A run's stamp is not before the start of its transaction. The second allows for rounding and small steps of the clock. */
const isPast = (stamp: string): string => `${stamp} < now() - interval '1 second'`;

function guardsOfTable(db: SqlDatabase, table: string): Guard[] {
  const [psa, control] = [db.schema('psa'), `${table}_ctl`];
  const onHistory = (name: string): Guard[] => {
    const relation = [psa, name] as const;
    return [
      { relation, name: 'open', event: 'insert', when: isPast('new.tdate_from') },
      { relation, name: 'close', event: 'update', when: isPast('new.tdate_to') },
      {
        relation,
        name: 'reopen',
        event: 'update',
        when: 'old.closed_run is not null',
        unlessUncommitted: ['closed_run', control],
      },
      { relation, name: 'delete', event: 'delete', when: 'true', unlessUncommitted: ['opened_run', control] },
    ];
  };
  return [
    ...[table, `${table}_st`].flatMap(onHistory),
    { relation: [psa, control], name: 'add', event: 'insert', when: isPast('new.tdate') },
    {
      relation: [psa, control],
      name: 'reversal',
      event: 'update',
      when: 'old.reversed_by is not null and new.reversed_by is distinct from old.reversed_by',
    },
    {
      relation: [psa, control],
      name: 'forced',
      event: 'update',
      when: `new.forced is distinct from old.forced and ${isPast('old.tdate')}`,
    },
    // A reject without a key expires with its staged record.
    {
      relation: [psa, `${table}_err`],
      name: 'delete',
      event: 'delete',
      when: 'old.bsk is not null',
      unlessUncommitted: ['run', control],
    },
  ];
}

/** Refuses to delete a row that another transaction wrote. It suits only a table that the role cannot update. */
function guardOfDeletes(...relation: Guard['relation']): Guard {
  const own = 'pg_current_xact_id()::text::bigint';
  // A visible row whose transaction is still in progress is this one's. `xmin` has 32 bits, and wraps around.
  const ahead = `((old.xmin::text::bigint - ${own}) & 4294967295)`;
  const when = `case when ${ahead} < 2147483648 then pg_xact_status((${own} + ${ahead})::text::xid8) <> 'in progress' else true end`;
  return { relation, name: 'delete', event: 'delete', when };
}

function guardsOfLog(db: SqlDatabase): Guard[] {
  const outcome = (row: string): string => `(${row}.checksum, ${row}.counts::text, ${row}.ended_at)`;
  const isReversal = `old.status <> 'reversed' and new.status = 'reversed' and ${outcome('old')} is not distinct from ${outcome('new')}`;
  const adm = db.schema('adm');
  return [
    {
      relation: [adm, 'run'],
      name: 'outcome',
      event: 'update',
      when: `new.purged_by is not null or old.status <> 'running' and not (${isReversal})`,
    },
    {
      relation: [adm, 'run_group'],
      name: 'name',
      event: 'update',
      when: 'new.file_name is distinct from old.file_name',
    },
    {
      relation: [adm, 'key_domain'],
      name: 'secret',
      event: 'update',
      when: 'old.erasure is not null and new.erasure::text is distinct from old.erasure::text',
    },
    {
      relation: [adm, 'table_policy'],
      name: 'lift',
      event: 'update',
      when: 'old.has_erased > new.has_erased or old.has_restricted > new.has_restricted',
    },
    // A load only adds to the periods in which an erased person owned a child key.
    {
      relation: [adm, 'erased_key'],
      name: 'lift',
      event: 'update',
      when: 'old.tenure is null or new.tenure is null or new.erasure <> old.erasure',
    },
  ];
}

/** A query for the tables that can have guards, as `table_name`. Citus allows no triggers on a distributed one. */
export function guardedTables(db: SqlDatabase): Fragment {
  return sql`
    select table_name from ${db.name('adm', 'table_definition')}
    group by table_name having not bool_or(definition @> '{"distributed": true}')`;
}

export function createGuardFunction(tx: SqlTransaction): Promise<void> {
  const body = `
    declare
      committed boolean := true;
    begin
      if tg_nargs > 0 then
        execute format('select exists (select from %I.%I where run = ($1).%I)', tg_table_schema, tg_argv[1], tg_argv[0])
          into committed using old;
      end if;
      if committed then
        raise insufficient_privilege using message =
          format('only the owner and loaders have the privilege to %s such rows of %I.%I', tg_op, tg_table_schema, tg_table_name);
      end if;
      return null;
    end`;
  return tx.script(sql`
    create function ${tx.db.name('adm', 'guard_history')}() returns trigger
    language plpgsql set search_path = pg_catalog, pg_temp as ${body}`);
}

function createTrigger(db: SqlDatabase, { relation, name, event, when, unlessUncommitted }: Guard): Fragment {
  const table = identifier(...relation);
  return sql`
    create trigger ${identifier(prefix + name)} after ${raw(event)} on ${table} for each row
    when ((${raw(when)}) and not has_table_privilege(${withLiterals(table)}::regclass, 'update'))
    execute function ${db.name('adm', 'guard_history')}(${join((unlessUncommitted ?? []).map((each) => sql`${each}`))})`;
}

/** Creates the guards that are missing, or drops them all. True if that changed anything. */
export function setGuards(db: SqlDatabase, areWanted: boolean): Promise<boolean> {
  return db.transaction(async (tx) => {
    const [deletable, tables, found] = await Promise.all([
      // A load gives an erased person's new key its pseudonym, and takes back the links of a key that comes twice.
      tx.query<{ schema: string; name: string }>(sql`
        select ${db.schema('adm')}::text as schema, key_map as name from ${db.name('adm', 'key_domain')}
        union all
        select nspname, relname from (${guardedTables(db)}) as stored
        join pg_class on relname = table_name || '_ht' join pg_namespace n on n.oid = relnamespace
        where nspname = ${db.schema('psa')} and relkind = 'r'
        order by 1, 2`),
      tx.query<{ table_name: string }>(sql`${guardedTables(db)} order by 1`),
      tx.query<{ schema: string; table: string; name: string }>(sql`
        select nspname as schema, relname as table, tgname as name
        from pg_depend d join pg_trigger g on g.oid = objid join pg_class c on c.oid = tgrelid
        join pg_namespace n on n.oid = relnamespace
        where classid = 'pg_trigger'::regclass and refclassid = 'pg_proc'::regclass
          and refobjid = ${withLiterals(db.name('adm', 'guard_history'))}::regproc
        order by 1, 2, 3`),
    ]);
    const existing = new Set(found.map(({ schema, table, name }) => JSON.stringify([schema, table, name])));
    const statements = areWanted
      ? [
          ...tables.flatMap(({ table_name }) => guardsOfTable(db, table_name)),
          ...deletable.map(({ schema, name }) => guardOfDeletes(schema, name)),
          ...guardsOfLog(db),
        ]
          .filter(({ relation, name }) => !existing.has(JSON.stringify([...relation, prefix + name])))
          .map((guard) => createTrigger(db, guard))
      : found.map(
          ({ schema, table, name }) => sql`drop trigger ${identifier(name)} on ${identifier(schema, table)}`,
        );
    if (statements.length === 0) return false;
    await createAsOwner(tx, 'tables', () => tx.script(join(statements, ';')));
    return true;
  });
}
