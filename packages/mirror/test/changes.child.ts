import { connect } from '@red/core';
import { mirror } from '@red/mirror';

const [url] = process.argv.slice(2);
const db = await connect(url);
await mirror(db, url, { schemas: ['public'], once: true });
await db.close();
