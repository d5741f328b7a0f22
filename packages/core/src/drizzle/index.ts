export { type DrizzleViews, drizzleViews } from './drizzle-views.js';
