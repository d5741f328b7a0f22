export { exitCodes } from './exit-codes.js';
export type { Io } from './io.js';
export { main } from './main.js';
export { runProcess } from './run-process.js';
