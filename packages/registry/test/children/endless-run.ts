import { connect } from '@red/core';
import { withRun, withRunTransaction } from '@red/registry';

const [url, prefix, mode] = process.argv.slice(2);
const db = await connect(url, { prefix });
await (mode === 'transaction' ? withRunTransaction : withRun)(
  db,
  { kind: 'import', file: { name: 'a.csv' } },
  (run) => {
    console.log(run.id);
    return new Promise((resolve) => setTimeout(resolve, 600_000));
  },
);
