export { type InfluxdbOptions, influxdb } from './influxdb.js';
