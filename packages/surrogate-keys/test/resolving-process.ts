// Resolves a window of keys in an order of its own, and prints each batch of answers once it has them.
import { connect } from '@red/core';
import { keyDomain } from '@red/surrogate-keys';

const [url, prefix, number] = process.argv.slice(2);
const member = Number(number);
const db = await connect(url, { prefix });
const keys = await keyDomain(db, { name: 'shared', bytes: 4, cacheSize: 100 });
const stride = [1, 7, 11, 13, 17, 19, 23, 2999][member];
const mine = Array.from({ length: 3000 }, (_, index) => `k${member * 200 + ((index * stride) % 3000)}`);

console.log('[]');
await new Promise((go) => process.stdin.once('data', go));

for (let start = 0; start < mine.length; start += 100) {
  const batch = mine.slice(start, start + 100);
  if (member === 0 && start === 1000) {
    // Dies inside a transaction, with the lock held and numbers drawn.
    await keys.resolveMany(['doomed', ...mine.slice(start)], {
      onProgress: ({ phase }) => phase === 'write' && process.kill(process.pid, 'SIGKILL'),
    });
  }
  const uids = await (member % 2 ? Promise.all(batch.map(keys.resolve)) : keys.resolveMany(batch));
  console.log(JSON.stringify(batch.map((key, index) => [key, uids[index]])));
}
