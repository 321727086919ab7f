apiVersion: v2
name: baton
description: A group of Baton message brokers, of which one is live
version: 1.0.0
