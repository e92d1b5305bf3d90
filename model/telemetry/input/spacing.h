// How far apart samples are, and the bucket that suits them.
#pragma once

// The usual one of the gaps between a series' samples, which it reorders; 0 if none is above 0. The
// short gaps within a burst, as when a tool asks several devices in turn, do not count.
double spacing_of_gaps(float *gaps, int count);

// The nearest round time, since clocks and collectors jitter.
double spacing_to_bucket(double spacing);

// Samples that lie closer than this share of the spacing were taken together.
static const double SPACING_BURST_SHARE = 0.05;
