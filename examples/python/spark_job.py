"""Merges what is new into a Delta table: spark-submit spark_job.py SOURCE delta:LAKE"""

import sys

from pyspark.sql import SparkSession

import loadline

source, lake = sys.argv[1:]
spark = SparkSession.builder.appName("orders").getOrCreate()
run = loadline.spark.load(spark, source, "orders", cursor="updated_at", key="order_id", db=lake)
print(run.loads[0].rows_inserted, "inserted")
spark.stop()
