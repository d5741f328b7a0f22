import { deepStrictEqual } from 'node:assert';
import { createHash } from 'node:crypto';
import type postgres from 'postgres';
import { median, seconds } from '../suite.js';

/** The names under which one method finds the rows, and the conditions that it must state itself. */
export interface Method {
  readonly client: postgres.Sql;
  readonly schema: string;
  readonly north: string;
}

export interface Query {
  readonly work: string;
  /** Gives something that is equal where the answers are. */
  run(method: Method): Promise<unknown>;
}

const rowsOf = async (client: postgres.Sql, text: string): Promise<unknown> => [
  ...(await client.unsafe(text).values()),
];

export function aggregate(work: string, from: string, where: string = 'true'): Query {
  return {
    work,
    run: ({ client, schema, north }) =>
      rowsOf(
        client,
        `select segment, count(*), sum(balance) from ${schema}.${from} where ${north} and ${where} group by 1 order by 1`,
      ),
  };
}

/** Every visible row goes to the client. Their order may differ, so the bytes are compared by their number. */
export const scan: Query = {
  work: 'Scan of the rows of today',
  async run({ client, schema, north }) {
    const copy = `copy (select id, region, segment, city, balance from ${schema}.customer where ${north}) to stdout`;
    let bytes = 0;
    for await (const chunk of await client.unsafe(copy).readable()) bytes += chunk.length;
    return bytes;
  },
};

/** Each is parsed and planned anew, as a BI tool's would be. `lookup` is used where the method's schema has it. */
export function lookups(ids: readonly string[]): Query {
  return {
    work: 'One key',
    async run({ client, schema, north }) {
      const digest = createHash('sha256');
      for (const id of ids) {
        const rows =
          schema === 'psv'
            ? `psv.lookup(null::psv.customer, '{"id": "${id}"}')`
            : `${schema}.customer where id = '${id}' and ${north}`;
        digest.update(JSON.stringify(await rowsOf(client, `select id, segment, balance from ${rows}`)));
      }
      return digest.digest('hex');
    },
  };
}

/** The methods take turns, after one round that warms them and checks that they agree. */
export async function medians(query: Query, methods: readonly Method[], rounds: number): Promise<number[]> {
  const answers: unknown[] = [];
  for (const method of methods) answers.push(await query.run(method));
  for (const answer of answers) deepStrictEqual(answer, answers[0]);
  const times = methods.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, method] of methods.entries())
      times[index]?.push(await seconds(() => query.run(method)));
  }
  return times.map(median);
}
