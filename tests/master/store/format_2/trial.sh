#!/bin/sh
echo "trial $WFHPS_TRIAL"
[ "$WFHPS_TRIAL" != 3 ] || exit 3
echo 'wfhps: {"step": 1, "loss": 9}'
[ "$WFHPS_TRIAL" -lt 5 ] || [ ! -e holding ] || sleep 100
echo "wfhps: {\"step\": 2, \"loss\": $1, \"sizes\": [1, 2]}"
