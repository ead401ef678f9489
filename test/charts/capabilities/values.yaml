api: batch/v1/CronJob
