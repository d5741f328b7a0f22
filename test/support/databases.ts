import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from '@red/core';
import postgres from 'postgres';
import { onTestFinished } from 'vitest';
import { serverUrl, uniquePrefix } from './adapters.js';
import { postgresBinaries } from './local-postgres.js';

/** Makes databases and roles on a server, and drops them after the test. */
export function administer(url = serverUrl) {
  const admin = postgres(url, { max: 1, onnotice: () => {} });
  const undo = [];
  onTestFinished(async () => {
    for (const step of undo) await step();
    await admin.end();
  });
  return {
    /** With an owner, the URL logs in as that role. */
    async database(owner) {
      const name = uniquePrefix();
      await admin.unsafe(
        `create database ${name} template template0 encoding 'UTF8' owner ${owner ?? 'default'}`,
      );
      undo.unshift(() => admin.unsafe(`drop database ${name} with (force)`));
      const login = owner && { username: owner, password: 'test' };
      return Object.assign(new URL(url), { pathname: `/${name}`, ...login }).href;
    },
    async role(name = uniquePrefix()) {
      await admin.unsafe(`create role ${name} login password 'test'`);
      undo.push(() => admin.unsafe(`drop role if exists ${name}`));
      return name;
    },
    async open(databaseUrl, options) {
      const db = await connect(databaseUrl, options);
      undo.unshift(() => db.close());
      return db;
    },
    run: (statements) => admin.unsafe(statements),
  };
}

/** Runs one of Postgres's own programs, and gives what it printed. */
export async function postgresTool(name, ...args) {
  const program = join(postgresBinaries(), name);
  return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26 })).stdout;
}

/** The schemas' DDL, without what differs between runs and minor versions of pg_dump. */
export async function schemaDump(url, ...args) {
  const dump = await postgresTool('pg_dump', '--schema-only', '--no-owner', ...args, url);
  return dump
    .replace(/^(?:--.*|\\(?:un)?restrict .*|SET .*;|SELECT pg_catalog\.set_config.*)\n/gm, '')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}
