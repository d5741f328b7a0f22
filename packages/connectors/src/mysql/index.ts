export { type MysqlOptions, mysql } from './mysql.js';
export type { MysqlTarget } from './open-connection.js';
