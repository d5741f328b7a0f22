import type { SqlDatabase, SqlTransaction, Statement } from '../database/database.js';
import type { Fragment } from '../sql/fragment.js';
import { sql, withLiterals } from '../sql/fragment.js';
import { type LockRequest, throughGate } from './lock-gates.js';

// Above read committed, a transaction that gets an advisory lock keeps its old snapshot, and would not see what the last
// holder wrote. So each holder also updates a row, its mark: slot 0 if it is alone, and else a slot that no other
// sharer has. INSERT … ON CONFLICT DO NOTHING then fails with 40001 on a mark that is newer than the snapshot.

/** With more sharers than this at once, some wait for each other. */
const slots = 256;

export function createLockMarks(tx: SqlTransaction): Promise<void> {
  const marks = tx.db.name('adm', 'lock_mark');
  const mark = sql`insert into ${marks} values (key, own) on conflict (lock, slot) do update set slot = own`;
  const body = sql`
    declare
      entry text := concat(' ', key, shared);
      marked text := current_setting('red.marked_locks', true);
      is_current boolean := current_setting('transaction_isolation') in ('read committed', 'read uncommitted');
      own integer := 0;
    begin
      if strpos(marked, entry) > 0 or current_setting('transaction_read_only')::boolean then return; end if;
      if not shared then
        if not is_current then
          insert into ${marks} select key, generate_series(0, ${slots}) on conflict do nothing;
        end if;
        ${mark};
      else
        if not is_current then
          begin
            insert into ${marks} values (key, 0) on conflict do nothing;
            -- Other sharers would wait for a new row.
            if found then raise no_data_found; end if;
          exception when no_data_found then
          end;
        end if;
        for turn in 0..${slots} loop
          own := 1 + (pg_backend_pid() + turn) % ${slots};
          if turn = ${slots} then
            perform pg_advisory_xact_lock(key # own);
          elsif not pg_try_advisory_xact_lock(key # own) then
            continue;
          end if;
          if is_current or turn = ${slots} then
            ${mark};
            exit;
          end if;
          begin
            ${mark};
            exit;
          exception when serialization_failure then
            -- Another sharer has used this slot since the snapshot, which is no conflict.
          end;
        end loop;
      end if;
      marked := set_config('red.marked_locks', concat(marked, entry), true);
    end`;
  return tx.script(sql`
    -- Unlogged, because a crash ends every snapshot that could need a mark.
    create unlogged table ${marks} (lock bigint, slot integer, primary key (lock, slot)) with (fillfactor = 50);

    create function ${tx.db.name('adm', 'mark_lock')}(key bigint, shared boolean) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp as ${withLiterals(body)}`);
}

/** Follows the statement that takes the lock. */
export function markLock(db: SqlDatabase, [key, shared]: LockRequest, from: Fragment = sql``): Statement {
  const statement = sql`select ${db.name('adm', 'mark_lock')}(${key}::bigint, ${shared}::boolean) ${from}`;
  return { ...statement, asLists: true, forEffect: true, repeated: true };
}

export function markedSharedLock(db: SqlDatabase, key: bigint): Statement {
  return markLock(db, [key, true], sql`from (select ${throughGate([key, true]).wait} offset 0) locked`);
}
