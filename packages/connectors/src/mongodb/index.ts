export { type MongodbOptions, type MongodbTarget, mongodb } from './mongodb.js';
