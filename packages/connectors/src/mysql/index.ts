export type { MysqlTarget } from './connection-options.js';
export { type MysqlOptions, mysql } from './mysql.js';
