import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  awaitWorkersFunction,
  citusIsPresent,
  createAsOwner,
  isoInstant,
  join,
  raw,
  withLiterals,
} from '@red/core/internal';
import { viewPlacement } from '../ddl/citus-views.js';
import { argumentChecks } from '../ddl/query-functions.js';
import { beforeOpenRuns, clockReading, committedAfter, millisecondsOf, tagInSql } from '../sql/clock-sql.js';

// `t_on` and the other functions of a table refuse what `read` refuses, with these functions. Each gives true or fails.
// They run as the owner, and tell only what an error of `readAs` tells: a table's horizon, and which times are settled.

export type ShownLayer = 'psb' | 'psv';

type Check = (typeof argumentChecks)[number];

/** A user's name as a text in a function's body. `copyWarehouse` would take a plain 'history' there for a schema. */
export function nameInBody(name: string): Fragment {
  return sql`(${[name]}::text[])[1]`;
}

/** A call of a check. It gives NULL if an argument is NULL. */
export function checkCall(
  db: SqlDatabase,
  layer: ShownLayer,
  check: Check,
  table: string,
  ...values: Fragment[]
): Fragment {
  return sql`${db.name(layer, check)}(${nameInBody(table)}, ${join(values)})`;
}

function horizonOf(db: SqlDatabase, axis: string): Fragment {
  return sql`(select horizon ->> ${axis} from ${db.name('adm', 'table_policy')} where table_name = of_table)`;
}

function refuseBehindHorizon(start: Fragment): Fragment {
  return sql`raise object_not_in_prerequisite_state using message = format(
    'BEHIND_HORIZON: Retention has removed part of the past of table "%s". Ask from %s on.', of_table, ${start})`;
}

const controlTable = (db: SqlDatabase): Fragment =>
  sql`format('%I.%I', ${db.schema('psa')}, of_table || '_ctl')`;

function dateBody(db: SqlDatabase): Fragment {
  return sql`
    declare
      start moment%type := ${horizonOf(db, 'business')};
    begin
      if moment < start then ${refuseBehindHorizon(horizonOf(db, 'business'))}; end if;
      return true;
    end`;
}

const missedRunFunction = (db: SqlDatabase): Fragment => db.name('psa', 'has_missed_run');

/** Under read committed this volatile function has a newer snapshot than the query that calls it. */
function missedRunBody(db: SqlDatabase): Fragment {
  return sql`
    declare
      missed boolean;
    begin
      execute format('select exists (select from %s where run = any($1) and tdate <= $2)', ${controlTable(db)}) into missed
      using array(select id from ${db.name('adm', 'run')}
                  where ${committedAfter(raw('earlier'))} and done_in is distinct from pg_current_xact_id_if_assigned()),
            known_at;
      return missed;
    end`;
}

/** `settledStamp`, in SQL. It does not wait for a run, because the query would not see that run afterwards. */
function knownAtBody(db: SqlDatabase): Fragment {
  const lastStamps = `select (select max(tdate) from %1$s),
    (select max(tdate at time zone 'UTC') at time zone 'UTC' from %1$s where mode <> 'edit')`;
  const latest = sql`greatest(clock.now, ${millisecondsOf(raw('last_run'))})`;
  const settled = beforeOpenRuns(latest, tagInSql(db, raw('of_table')), false);
  return sql`
    declare
      start timestamptz := ${horizonOf(db, 'technical')};
      last_run timestamptz;
      last_load timestamptz;
      clock record;
      settled bigint;
    begin
      if known_at < start then ${refuseBehindHorizon(isoInstant(raw('start')))}; end if;
      execute format(${lastStamps}, ${controlTable(db)}) into last_run, last_load;
      if (date_trunc('milliseconds', known_at) <= last_load) is not true then
        select * into clock from (${clockReading(db)}) reading;
        settled := case when clock.replica then coalesce(clock.token, 0) else ${settled} end;
        if extract(epoch from known_at) * 1000 >= settled + 1 then
          raise object_not_in_prerequisite_state using message = format(
            'KNOWN_AT_UNSETTLED: The answer as known at that time could still change: %s. Ask for an earlier time, or leave it out to read the present.',
            case when clock.replica then 'a replica cannot see which runs are under way'
                 when extract(epoch from known_at) * 1000 >= ${latest} + 1 then 'it lies in the future'
                 else format('a run on table "%s" began before it and has not ended', of_table) end);
        end if;
        if ${missedRunFunction(db)}(of_table, known_at, pg_current_snapshot()) then
          raise serialization_failure using message = 'A run from before that time has committed since this query began. Try again.';
        end if;
      end if;
      if ${citusIsPresent} and exists (
           select from ${db.name('adm', 'table_definition')} where table_name = of_table and definition -> 'distributed' = 'true') then
        perform ${awaitWorkersFunction(db)}();
      end if;
      return true;
    end`;
}

const columnsBody = sql`
  declare
    unknown text[] := array(select unnest(given) except select unnest(known));
  begin
    if unknown <> '{}' then
      raise undefined_column using message = format(
        'UNKNOWN_COLUMN: The views of table "%s" have no column %s.', of_table, quote_nullable(unknown[1]));
    end if;
    return true;
  end`;

/** Creates or replaces the checks of a layer. Each layer has its own, since a role may have access to only one. */
export async function installArgumentChecks(tx: SqlTransaction, layer: ShownLayer): Promise<void> {
  const { db } = tx;
  const create = (name: Fragment, parameters: string, attributes: string, body: Fragment): Fragment => sql`
    create or replace function ${name}(of_table text, ${raw(parameters)}) returns boolean
    language plpgsql strict parallel restricted ${raw(attributes)} set search_path = pg_catalog, pg_temp as ${withLiterals(body)}`;
  const [date, knownAt, columns] = argumentChecks.map((name) => db.name(layer, name)) as [
    Fragment,
    Fragment,
    Fragment,
  ];
  const statements = [
    create(date, 'moment anyelement', 'stable security definer', dateBody(db)),
    create(knownAt, 'known_at timestamptz', 'stable security definer', knownAtBody(db)),
    create(columns, 'given text[], known text[]', 'stable', columnsBody),
  ];
  if (layer === 'psb')
    statements.push(
      create(
        missedRunFunction(db),
        'known_at timestamptz, earlier pg_snapshot',
        'volatile',
        missedRunBody(db),
      ),
    );
  const placed = await viewPlacement(tx);
  await createAsOwner(tx, 'all', () => tx.script(placed(date, join(statements, ';\n'))));
}
