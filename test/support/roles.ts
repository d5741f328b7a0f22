import { connect, identifier, sql } from '@red/core';
import { onTestFinished } from 'vitest';
import { serverUrl, uniquePrefix } from './adapters.js';

/** A role that can log in and owns nothing. It is dropped after the test. `db` must be a superuser's handle. */
export async function createRole(db, role = uniquePrefix()) {
  await db.query(sql`create role ${identifier(role)} login password 'secret'`);
  onTestFinished(() =>
    db.transaction((tx) => tx.script(sql`drop owned by ${identifier(role)}; drop role ${identifier(role)}`)),
  );
  return role;
}

export const urlOf = (username, url = serverUrl) =>
  Object.assign(new URL(url), { username, password: 'secret' }).href;

/** The warehouse of `db`, as that role. */
export async function connectAs(db, role, options = { automaticChanges: false }) {
  const handle = await connect(urlOf(role), { prefix: db.schema('adm').replace('adm', ''), ...options });
  onTestFinished(() => handle.close());
  return handle;
}
