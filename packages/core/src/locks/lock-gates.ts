import { type Fragment, raw, sql, withLiterals } from '../sql/fragment.js';

// One transaction reads a view and then takes the table's named lock to edit. Another edits and then reads. So a change
// that needs both locks is in a deadlock with one of the two, whichever it takes first. Therefore each named lock has a
// gate, a second advisory lock that its holders share. A change closes the gate, which stops only the transactions that
// it will not have to wait for. Then it locks the relations, and last takes the named lock.

/** Two ways to take one lock, as SQL expressions. `attempt` does not wait, and is true if it has got the lock. */
export interface LockCalls {
  readonly attempt: Fragment;
  readonly wait: Fragment;
}

/** An advisory lock, and whether others may share it. */
export type LockRequest = readonly [key: bigint, shared: boolean];

/** A change announces each relation that it needs by a shared advisory lock on this number and the relation's OID. */
const wantedTag = raw(String(0x52454477));

/** True if this transaction holds a relation that a change has announced, or a gate that one is closing. */
const isAwaited = sql`exists (
  select from pg_catalog.pg_locks where locktype = 'relation' or (locktype = 'advisory' and objsubid = 2)
  group by database, coalesce(relation, objid)
  having pg_catalog.bool_or(pid = pg_catalog.pg_backend_pid())
     and pg_catalog.bool_or(locktype = 'advisory' and (classid = ${wantedTag} or mode = 'ExclusiveLock')))`;

function callsOf(key: Fragment, shared: boolean): LockCalls {
  const suffix = raw(shared ? '_shared' : '');
  return {
    attempt: sql`pg_catalog.pg_try_advisory_xact_lock${suffix}(${key})`,
    wait: sql`pg_catalog.pg_advisory_xact_lock${suffix}(${key})`,
  };
}

/** A gate has its lock's key as two halves, which Postgres treats as another lock. */
function gateOf(key: bigint, shared: boolean): LockCalls {
  return callsOf(sql`${BigInt.asIntN(32, key >> 32n)}::integer, ${BigInt.asIntN(32, key)}::integer`, shared);
}

export function withoutGate([key, shared]: LockRequest): LockCalls {
  return callsOf(sql`${key}::bigint`, shared);
}

export function throughGate([key, shared]: LockRequest): LockCalls {
  const [gate, lock] = [gateOf(key, true), withoutGate([key, shared])];
  return {
    attempt: sql`case when ${gate.attempt} then ${lock.attempt} else false end`,
    wait: sql`pg_catalog.concat(
      case when ${gate.attempt} then null when ${isAwaited} then null else ${gate.wait} end, ${lock.wait})`,
  };
}

export function closeGate(key: bigint): LockCalls {
  return gateOf(key, false);
}

/** Those of the relations that exist and that this role may change. */
function existing(relations: readonly Fragment[]): Fragment {
  return sql`
    from unnest(${relations.map(withLiterals)}::text[]) with ordinality given (name, position)
    join pg_class c on c.oid = to_regclass(name) where pg_has_role(relowner, 'usage')`;
}

/** Comes before the gates are closed. */
export function announceRelations(relations: readonly Fragment[]): Fragment {
  return sql`select pg_advisory_xact_lock_shared(${wantedTag}, c.oid::integer) ${existing(relations)}`;
}

/**
 * Takes the relations and then the named locks, once the gates are closed. Each wait lasts at most `lock_timeout`, and
 * all together twice that. So those who wait behind them go on before Postgres looks for a deadlock.
 */
export function lockBehindGates(keys: readonly bigint[], relations: readonly Fragment[]): Fragment {
  // LOCK on a view would lock all that the view reads. Giving it to its own owner locks only the view.
  const block = sql`
    declare
      usual text := current_setting('lock_timeout');
      deadline timestamptz := clock_timestamp() + 2 * usual::interval;
      command text;
    begin
      foreach command in array
        array(select case relkind when 'v' then format('alter view %s owner to %s', name, relowner::regrole)
                                  else format('lock table %s in access exclusive mode', name) end
              ${existing(relations)} order by position)
        || array(select format('select pg_advisory_xact_lock(%L::bigint)', key) from unnest(${keys}::bigint[]) key)
      loop
        if usual <> '0' then
          perform set_config('lock_timeout', greatest(1, ceil(1000 * extract(epoch from
            least(usual::interval, deadline - clock_timestamp()))))::text, true);
        end if;
        execute command;
      end loop;
      perform set_config('lock_timeout', usual, true);
    end`;
  return sql`do ${withLiterals(block)}`;
}
