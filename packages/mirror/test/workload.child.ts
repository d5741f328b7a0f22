import { connect } from '@red/core';
import { mirror } from '@red/mirror';
import { sizes } from '@red/mirror/internal';
import { quickSizes } from './support/quick-sizes.js';

const [warehouse, source] = process.argv.slice(2);
Object.assign(sizes, quickSizes, { blockBytes: 2000, batchBytes: 20_000 });
const db = await connect(warehouse);
await mirror(db, source, { schemas: ['public'], onProgress: ({ type }) => process.send(type) });
