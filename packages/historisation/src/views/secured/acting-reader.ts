import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

// An application acts as a reader by a setting that is local to its transaction. Any role can set a setting, and for
// its whole session. So the value starts with a signature, which needs the warehouse's secret and holds for one
// transaction only.

/** Signs a reader for this transaction. A role that may execute this function is an application. */
export function actAsFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'act_as');
}

/** Gives a text's hash mask to an application, which may not read the secret. */
export function hashMaskFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'hash_mask');
}

const settingName = (db: SqlDatabase): string => `${db.schema('adm')}.reader`;

/** The setting with which a transaction acts as this reader, who is given as `readerJson` writes it. */
export function actingSetting(db: SqlDatabase, reader: string): Record<string, Fragment> {
  return { [settingName(db)]: sql`${actAsFunction(db)}(${reader})` };
}

/** 64 characters, from the row of `adm.mask_secret`. It differs from every hash mask, which readers can see. */
function signature(reader: Fragment): Fragment {
  return sql`encode(sha256(
    inner_key || timestamptz_send(transaction_timestamp()) || convert_to(${reader}, 'UTF8') || outer_key), 'hex')`;
}

/** PL/pgSQL that sets `target` to the reader as whom this database role is acting, or to NULL. */
export function findActingReader(db: SqlDatabase, role: Fragment, target: Fragment): Fragment {
  const actAs = `${withLiterals(actAsFunction(db))}(text)`;
  return sql`
    declare
      signed text := current_setting(${settingName(db)}, true);
    begin
      if signed <> '' and has_function_privilege(${role}, ${actAs}::regprocedure::oid, 'execute') then
        select substr(signed, 65)::jsonb into ${target} from ${db.name('adm', 'mask_secret')}
        where left(signed, 64) = ${signature(raw('substr(signed, 65)'))};
      end if;
    end;`;
}

/** HMAC-SHA-256, which Postgres itself has only in an extension. */
export function hashMask(value: Fragment, secret: (column: string) => Fragment): Fragment {
  return sql`encode(sha256(${secret('outer_key')}
                        || sha256(${secret('inner_key')} || convert_to(${value}, 'UTF8'))), 'hex')`;
}

export function createApplicationFunctions(db: SqlDatabase): Fragment[] {
  const secrets = db.name('adm', 'mask_secret');
  const asOwner = raw(
    'language plpgsql strict security definer set search_path = pg_catalog, pg_temp set jit = off',
  );
  const actAs = sql`begin return (select ${signature(raw('reader'))} || reader from ${secrets}); end`;
  const hash = sql`begin return (select ${hashMask(raw('value'), raw)} from ${secrets}); end`;
  return [
    sql`create or replace function ${actAsFunction(db)}(reader text) returns text stable ${asOwner} as ${withLiterals(actAs)}`,
    sql`
      create or replace function ${hashMaskFunction(db)}(value text) returns text stable parallel safe ${asOwner}
      as ${withLiterals(hash)}`,
  ];
}
