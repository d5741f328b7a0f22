import { connect } from '@red/core';
import postgres from 'postgres';
import { onTestFinished } from 'vitest';
import { serverUrl, uniquePrefix } from '../../../../test/support/adapters.js';

/** A warehouse whose owner is no superuser, and roles that log in. Roles belong to the cluster, so all are dropped. */
export async function openSite({ prepare = async (_site) => {} } = {}) {
  const prefix = uniquePrefix();
  const admin = postgres(serverUrl, { max: 1, onnotice: () => {} });
  const roles = [];
  const clients = [];
  onTestFinished(async () => {
    await Promise.all(clients.map((client) => client.end()));
    for (const name of roles) await drop(name);
    await admin.end();
  });

  // Test files share one database, and Postgres refuses two changes of its privileges at once.
  const withDatabaseAcl = (statements) =>
    admin.unsafe(`select pg_advisory_xact_lock(hashtext('database privileges')); ${statements}`);
  const drop = (name) => withDatabaseAcl(`drop owned by ${name} cascade; drop role ${name}`);

  async function role(label, attributes = '') {
    const name = `${prefix}_${label}`;
    await admin.unsafe(`create role ${name} login password 'test' ${attributes}`);
    roles.push(name);
    const url = Object.assign(new URL(serverUrl), { username: name, password: 'test' }).href;
    const client = postgres(url, { max: 1, onnotice: (notice) => notices.push(notice.message) });
    const notices = [];
    clients.push(client);
    await client.unsafe(`set search_path = ${prefix}_psv, ${prefix}_apv`);
    const query = async (text) => (await client.unsafe(text)).map((row) => ({ ...row }));
    return { name, url, client, notices, query };
  }

  async function dropRole({ name, client }) {
    await client.end();
    await drop(name);
    roles.splice(roles.indexOf(name), 1);
  }

  const owner = await role('owner');
  await withDatabaseAcl(`grant create on database ${new URL(serverUrl).pathname.slice(1)} to ${owner.name}`);
  const site = { prefix, admin, owner, role, dropRole };
  const prepared = await prepare(site);
  const db = await connect(owner.url, { prefix });
  clients.push({ end: () => db.close() });
  return { ...site, db, prepared };
}

export const denied = { code: '42501' };
