// For bin/red.js. It can change in any release.

export { runProcess } from '../run-process.js';
