import { setTimeout } from 'node:timers/promises';
import { beforeEach } from 'vitest';
import { renewDatabase } from './server-database.js';

// Vitest runs this before it imports each test file.
await renewDatabase();

const day = 86_400_000;

// Many tests load "for today" and then read "today". None starts in the half minute before that changes in UTC.
beforeEach(async () => {
  const untilMidnight = day - (Date.now() % day);
  if (untilMidnight < 30_000) await setTimeout(untilMidnight + 100);
});
