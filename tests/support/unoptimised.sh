#!/bin/sh
exec "$@" -Og
