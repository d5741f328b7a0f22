import postgres from 'postgres';

/** Runs statements one by one in a session of their own, and gives the rows of the last. */
export async function runOn(url: string, ...statements: string[]): Promise<postgres.Row[]> {
  const client = postgres(url, { max: 1, onnotice: () => {} });
  try {
    let rows: postgres.Row[] = [];
    for (const statement of statements) rows = await client.unsafe(statement);
    return rows.map((row) => ({ ...row }));
  } finally {
    await client.end();
  }
}

/** The same database and user on each worker of the coordinator at this URL. */
export async function workerUrls(url: string): Promise<string[]> {
  const nodes = await runOn(
    url,
    `select * from pg_dist_node where groupid > 0 and noderole = 'primary' order by groupid`,
  );
  return nodes.map(
    ({ nodename, nodeport }) => Object.assign(new URL(url), { hostname: nodename, port: nodeport }).href,
  );
}

export const inDatabase = (url: string, name: string): string =>
  Object.assign(new URL(url), { pathname: `/${name}` }).href;

/** Keeps a session's DDL on its own node, where it may change shards. */
export const locally =
  'set citus.enable_ddl_propagation = off; set citus.enable_manual_changes_to_shards = on';

/** Like `runOn`, with the shards shown that a worker otherwise leaves out of its catalogue. */
export const onWorker = (url: string, ...statements: string[]): Promise<postgres.Row[]> =>
  runOn(url, `set citus.show_shards_for_app_name_prefixes = '*'`, ...statements);

/** Citus forms a cluster for each database. This makes a new one on the nodes of the cluster at a superuser's URL. */
export async function createCitusDatabase(
  clusterUrl: string,
  name: string,
  shards?: number,
): Promise<{ url: string; drop(): Promise<void> }> {
  const workers = await workerUrls(clusterUrl);
  if (workers.length < 2)
    throw new Error('RED_TEST_CITUS_URL must name a coordinator with two workers or more.');
  const nodes = [clusterUrl, ...workers];
  for (const node of nodes) {
    await runOn(node, `create database ${name} template template0 encoding 'UTF8'`);
    await runOn(inDatabase(node, name), 'create extension citus');
  }
  const address = (node: string): string => `'${new URL(node).hostname}', ${new URL(node).port || 5432}`;
  const url = inDatabase(clusterUrl, name);
  await runOn(
    url,
    `alter database ${name} set citus.shard_count = ${shards ?? 2 * workers.length}`,
    `select citus_set_coordinator_host(${address(clusterUrl)})`,
    ...workers.map((worker) => `select citus_add_node(${address(worker)})`),
  );
  return {
    url,
    async drop() {
      for (const node of nodes) await runOn(node, `drop database ${name} with (force)`);
    },
  };
}
